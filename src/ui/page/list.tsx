import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { focusDetails } from "./focus.ts";

/** As in style.css. */
const ROW_PX = 28;
const SPARE_ROWS = 5;

interface Props<Item> {
  label: string;
  items: Item[];
  selected: string | undefined;
  onSelect(item: Item): void;
  render(item: Item): ComponentChildren;
  /** Keeps the last row in view, until the user scrolls up or selects one. */
  follows?: boolean;
}

/** A list box that draws only the rows in view, so that its length costs nothing. */
export function List<Item extends { key: string }>({ label, items, selected, onSelect, render, follows }: Props<Item>) {
  const box = useRef<HTMLDivElement>(null);
  const [view, setView] = useState({ top: 0, height: 0 });
  const [isAtEnd, setAtEnd] = useState(true);
  const topKey = useRef<{ key: string | undefined; index: number }>({ key: undefined, index: 0 });
  const index = items.findIndex(({ key }) => key === selected);

  const measure = () => {
    const { scrollTop: top, clientHeight: height } = box.current as HTMLElement;
    setView((last) => (last.top === top && last.height === height ? last : { top, height }));
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    observer.observe(box.current as HTMLElement);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const element = box.current as HTMLElement;
    // Old rows are dropped as new ones come, which must not move the row that is being read.
    const moved = items.findIndex(({ key }) => key === topKey.current.key);
    if (follows && isAtEnd) element.scrollTop = element.scrollHeight;
    else if (follows && moved >= 0) element.scrollTop += (moved - topKey.current.index) * ROW_PX;
    noteTop();
    measure();
  }, [items, isAtEnd, view.height]);

  function noteTop(): void {
    const top = Math.floor((box.current as HTMLElement).scrollTop / ROW_PX);
    topKey.current = { key: items[top]?.key, index: top };
  }

  function onScroll(): void {
    const { scrollTop, clientHeight, scrollHeight } = box.current as HTMLElement;
    if (scrollTop !== view.top) setAtEnd(scrollHeight - scrollTop - clientHeight < ROW_PX / 2);
    noteTop();
    measure();
  }

  function select(place: number): void {
    const [element, item] = [box.current as HTMLElement, items[place]];
    if (!item) return;
    const top = place * ROW_PX;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + ROW_PX - element.clientHeight));
    setAtEnd(place === items.length - 1 || (isAtEnd && element.scrollHeight <= element.clientHeight));
    onSelect(item);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const page = Math.floor(view.height / ROW_PX);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[
      event.key
    ];
    if (event.key === "Enter") focusDetails();
    else if (step)
      select(Math.max(0, Math.min(items.length - 1, (index < 0 && step < 0 ? items.length : index) + step)));
    else return;
    event.preventDefault();
  }

  const first = Math.max(0, Math.floor(view.top / ROW_PX) - SPARE_ROWS);
  const shown = items.slice(first, first + Math.ceil(view.height / ROW_PX) + 2 * SPARE_ROWS);
  return (
    <>
      <div
        class="list"
        role="listbox"
        tabIndex={0}
        aria-label={label}
        aria-activedescendant={index < 0 ? undefined : `${label}-${index}`}
        {...{ ref: box, onScroll, onKeyDown }}
      >
        <div style={{ height: `${items.length * ROW_PX}px`, paddingTop: `${first * ROW_PX}px` }}>
          {shown.map((item, offset) => (
            <div
              key={item.key}
              id={`${label}-${first + offset}`}
              role="option"
              tabIndex={-1}
              aria-selected={item.key === selected}
              onMouseDown={(event) => {
                // A row may be gone before the button is released, and the focus would go with it.
                event.preventDefault();
                box.current?.focus();
                select(first + offset);
              }}
            >
              {render(item)}
            </div>
          ))}
        </div>
      </div>
      {follows && !isAtEnd && (
        <button type="button" class="to-end" onClick={() => setAtEnd(true)}>
          ↓ Latest
        </button>
      )}
    </>
  );
}
