/** What a file's name suggests about who writes it. Names are relative to the project, with forward slashes. */

const CODE =
  /\.([cm]?[jt]sx?|py[iw]?|go|rs|java|kts?|[cf]s|rb|php|swift|[ch](pp)?|sh|lua|exs?|dart|zig|scala|vue|svelte)$/;
const TYPED_BY_HAND =
  /\.(sql|html?|css|mdx?|toml|ya?ml|mod|gradle|[cf]sproj|proto|graphql)$|(^|\/)(\.env[^/]*|(package|tsconfig[^/]*)\.json)$/;

export const isCode = (file: string): boolean => CODE.test(file);
export const isAuthored = (file: string): boolean => isCode(file) || TYPED_BY_HAND.test(file);
export const isUsualOutput = (file: string): boolean => /^(dist|build|out|target|obj)\//.test(file);

/** For a file that was not there when watching began: its extension, and the nearest folder above it that was. */
export type KindOfNew = (file: string) => string | undefined;

/**
 * What is known of each file. A program may make up a new name each time, as for a log with the time in it, so a new
 * file carries on the record of a suspect of its kind.
 */
export class Dossiers<Dossier> {
  private readonly byFile = new Map<string, Dossier>();
  private readonly byKind = new Map<string, Dossier>();

  constructor(
    private readonly kindOfNew: KindOfNew,
    private readonly create: () => Dossier,
    private readonly isSuspect: (dossier: Dossier) => boolean,
  ) {}

  has(file: string): boolean {
    return this.byFile.has(file);
  }

  of(file: string): Dossier {
    let dossier = this.byFile.get(file);
    if (dossier) return dossier;
    const kind = this.kindOfNew(file);
    const sibling = kind === undefined ? undefined : this.byKind.get(kind);
    dossier = sibling && this.isSuspect(sibling) ? sibling : this.create();
    this.byFile.set(file, dossier);
    if (kind !== undefined) this.byKind.set(kind, dossier);
    return dossier;
  }

  /** Gives `file` a record of its own that starts from nothing, and ends any suspicion of its kind. */
  renew(file: string): Dossier {
    const dossier = this.create();
    this.byFile.set(file, dossier);
    this.byKind.delete(this.kindOfNew(file) ?? "");
    return dossier;
  }
}
