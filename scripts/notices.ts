// The licence notices of bundled packages, from the files that those packages ship.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const NOTICE_FILE = /^(licen[cs]e|copying|notice|third.party)/i;
const RULE = "=".repeat(80);
export const PAGE_INPUTS = ".cache/page/metafile.json";

interface Output {
  inputs: Record<string, { bytesInOutput: number }>;
}

/** A package that has bundled others may keep their notices in its dist/. */
const noticeFilesOf = (folder: string) =>
  [folder, join(folder, "dist")].filter(existsSync).flatMap((place) =>
    readdirSync(place)
      .filter((name) => NOTICE_FILE.test(name))
      .sort()
      .map((name) => join(place, name)),
  );

function noticeOf(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const texts = noticeFilesOf(folder).map((path) => readFileSync(path, "utf8").trim());
  if (texts.length === 0) throw new Error(`${name}@${version} is bundled, but ships no licence text to pass on.`);
  return `${RULE}\n${name}@${version} (${license})\n${RULE}\n\n${texts.join("\n\n")}\n`;
}

/** The folders of the packages that have code in a bundle, from Bun's or esbuild's record of the build. */
export function bundledPackages(metafile: string): string[] {
  const outputs: Output[] = Object.values(JSON.parse(readFileSync(metafile, "utf8")).outputs);
  return outputs
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path.replaceAll("\\", "/")) ?? []);
}

/** `folders` are those of installed packages, to which the page's are added. Two copies of one version give one notice. */
export function noticesFor(folders: string[]): string {
  const notices = [...new Set([...new Set([...folders, ...bundledPackages(PAGE_INPUTS)])].map(noticeOf))].sort();
  return ["reloaderoo contains code from the packages below, under these licences.\n", ...notices].join("\n");
}
