/** Moves the keyboard to the first control of the details, once they have been drawn. */
export function focusDetails(): void {
  requestAnimationFrame(() =>
    document.querySelector<HTMLElement>("#details :is(input, select, textarea, button)")?.focus(),
  );
}
