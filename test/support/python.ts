/** The manifest of a package whose script is `main` in its module `server`. */
export const pyproject = (name) => `
[project]
name = "${name}"
version = "1"

[project.scripts]
${name} = "${name}.server:main"

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
`;

/** The same for uv, which then builds with the installed hatchling and downloads nothing. */
export const uvProject = (name) => `${pyproject(name)}\n[tool.uv]\nno-build-isolation = true\n`;
