import { render } from "preact";
import { useState } from "preact/hooks";
import { takeToken } from "./api.ts";
import { Catalog } from "./catalog.tsx";
import { Details } from "./details.tsx";
import { Header } from "./header.tsx";
import { QuestionDialog } from "./question.tsx";
import { follow, selection } from "./store.ts";
import { Timeline } from "./timeline.tsx";

const TABS = { timeline: "Timeline", catalog: "Catalogue" };

/** The tabs show only where the window has no room for both lists. */
function Page() {
  const [tab, setTab] = useState("timeline");
  return (
    <>
      <Header />
      <main data-tab={tab}>
        <nav>
          {Object.entries(TABS).map(([name, title]) => (
            <button key={name} type="button" aria-pressed={name === tab} onClick={() => setTab(name)}>
              {title}
            </button>
          ))}
        </nav>
        <Catalog />
        <Timeline />
        <Details />
      </main>
      <QuestionDialog />
    </>
  );
}

addEventListener("keydown", (event) => {
  if ((event.target as Element).closest("input, textarea, select, dialog") || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") selection.value = undefined;
  if (event.key !== "/") return;
  event.preventDefault();
  [...document.querySelectorAll<HTMLElement>("[type=search]")].findLast((each) => each.offsetParent)?.focus();
});
// An address that differs only in its token does not load the page again.
addEventListener("hashchange", () => location.reload());

render(<Page />, document.body);
await takeToken();
await follow();
