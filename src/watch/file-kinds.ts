/** What a file's name suggests about who writes it. Names are relative to the project, with forward slashes. */
import { posix } from "node:path";

const CODE =
  /\.([cm]?[jt]sx?|py[iw]?|go|rs|java|kts?|[cf]s|rb|php|swift|[ch](pp)?|sh|lua|exs?|dart|zig|scala|vue|svelte)$/;
const TYPED_BY_HAND =
  /\.(sql|html?|css|mdx?|toml|ya?ml|mod|gradle|[cf]sproj|proto|graphql)$|(^|\/)(\.env[^/]*|(package|tsconfig[^/]*)\.json)$/;

export const isCode = (file: string): boolean => CODE.test(file);
export const isAuthored = (file: string): boolean => isCode(file) || TYPED_BY_HAND.test(file);
export const isUsualOutput = (file: string): boolean => /^(dist|build|out|target|obj)\//.test(file);

/**
 * What is known of each file. A program may make up a new name each time, as for a log with the time in it, so a data
 * file never seen before carries on the record of a suspect that has the same folder and extension.
 */
export class Dossiers<Dossier> {
  private readonly byFile = new Map<string, Dossier>();
  private readonly byKind = new Map<string, Dossier>();

  constructor(
    private readonly create: () => Dossier,
    private readonly isSuspect: (dossier: Dossier) => boolean,
  ) {}

  of(file: string): Dossier {
    let dossier = this.byFile.get(file);
    if (dossier) return dossier;
    const kind = `${posix.dirname(file).replace(/\d+/g, "0")}/${posix.extname(file)}`;
    const sibling = isAuthored(file) ? undefined : this.byKind.get(kind);
    dossier = sibling && this.isSuspect(sibling) ? sibling : this.create();
    this.byFile.set(file, dossier);
    this.byKind.set(kind, dossier);
    return dossier;
  }

  /** Gives `file` a record of its own that starts from nothing. */
  renew(file: string): Dossier {
    const dossier = this.create();
    this.byFile.set(file, dossier);
    return dossier;
  }
}
