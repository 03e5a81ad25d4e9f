import type { Catalog } from "../catalog/catalog.ts";
import { describeChange, diffCatalogs } from "../catalog/diff.ts";
import { withLint } from "../check/check.ts";
import type { Examination } from "../check/examine.ts";
import type { CatalogReport } from "./messages.ts";

/** A session's lists as they are. The page's own process reads them closely, where that delays no call. */
export interface Listing {
  examination: Examination;
  before: Catalog | undefined;
  prefix: string;
}

export async function reportOn({ examination, before, prefix }: Listing): Promise<CatalogReport> {
  const { catalog, server, findings, cost, complete } = await withLint(examination, {
    naming: { prefix },
    maxTokens: undefined,
  });
  // A partial listing would look like removed tools.
  const changes = before && complete ? diffCatalogs(before, catalog) : undefined;
  return {
    ...{ catalog, server: server?.serverDescription, findings, cost },
    changes: changes?.map(({ item: _item, ...change }) => ({ ...change, text: describeChange(change) })),
  };
}
