/** Moves the keyboard to the first control of the details. */
export const focusDetails = (): void =>
  document.querySelector<HTMLElement>("#details :is(input, select, textarea, button)")?.focus();
