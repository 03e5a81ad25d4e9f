import { useMemo, useState } from "preact/hooks";
import { LISTS } from "../../mcp/methods.ts";
import { matches } from "./format.ts";
import { type Item, items, keyOf } from "./items.ts";
import { List } from "./list.tsx";
import { report, selection, state } from "./store.ts";

const KINDS = { tools: "Tools", resources: "Resources", prompts: "Prompts" };

function Line({ item: { name, change, findings, tokens, definition } }: { item: Item }) {
  const [worst] = findings;
  return (
    <div class="row">
      <span class={`main ${definition ? "" : "removed"}`}>{name}</span>
      {change && <span class={`badge ${change.breaking ? "error" : ""}`}>{change.type}</span>}
      {worst && <span class={`badge ${worst.severity}`}>{worst.severity}</span>}
      {tokens !== undefined && (
        <span class="aside" title="Tokens, as an estimate">
          ~{tokens}
        </span>
      )}
    </div>
  );
}

function emptyText(hasSome: boolean, kind: string): string {
  if (hasSome) return "Nothing matches the filter.";
  if (report.value?.server) return `The server offers no ${kind}.`;
  return state.value?.failure ? "The lists come when the server starts." : "Waiting for the server…";
}

export function Catalog() {
  const chosen = selection.value && "list" in selection.value ? selection.value : undefined;
  const [filter, setFilter] = useState("");
  const [kind, setKind] = useState<string>(LISTS[chosen?.list ?? "tools"].kind);
  const all = items.value;
  const ofKind = (each: string) => [...all.values()].filter(({ list }) => LISTS[list].kind === each);
  const shown = useMemo(
    () =>
      ofKind(kind).filter(({ name, definition, change, findings }) =>
        matches(
          `${name} ${definition?.description ?? ""} ${change?.type ?? ""} ${findings[0]?.severity ?? ""}`,
          filter,
        ),
      ),
    [all, filter, kind],
  );
  const cost = report.value?.cost;
  return (
    <section class="pane catalog" aria-label="Catalogue">
      <div class="tools">
        <div class="segments">
          {Object.entries(KINDS).map(([each, title]) => (
            <button key={each} type="button" aria-pressed={each === kind} onClick={() => setKind(each)}>
              {title} <span class="dim">{ofKind(each).filter(({ definition }) => definition).length}</span>
            </button>
          ))}
        </div>
        <input
          type="search"
          aria-label="Filter the catalogue"
          placeholder={`Filter the ${kind}`}
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
      </div>
      <List
        label="catalogue"
        items={shown}
        selected={chosen && keyOf(chosen)}
        onSelect={({ list, name }) => {
          selection.value = { list, name };
        }}
        render={(item) => <Line item={item} />}
      />
      {shown.length === 0 && <p class="empty">{emptyText(ofKind(kind).length > 0, kind)}</p>}
      {cost && kind === "tools" && (
        <footer>An estimated {cost.estimatedTokens.toLocaleString("en")} tokens in all</footer>
      )}
    </section>
  );
}
