import { createScanner, type Node, parseTree } from "jsonc-parser";

const endOf = ({ offset, length }: Node) => offset + length;

/** Of two properties with one name, parsers keep the last. */
const member = (object: Node, key: string) =>
  object.children?.findLast(({ children }) => children?.[0]?.value === key)?.children?.[1];

const nested = (path: string[], value: unknown) => path.reduceRight((inner, key) => ({ [key]: inner }), value);

/** The indentation of the line that holds `offset`. */
function indentAt(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/[\r\n]/);
  return /^[ \t]*/.exec(lines.at(-1) ?? "")?.[0] ?? "";
}

function commaFollows(text: string, node: Node): boolean {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ",";
}

/**
 * `text` with `value` at `path`. Nothing else is touched, unlike with the parser's own `modify`, which reformats the
 * neighbouring lines and separates a comment from its line.
 */
export function setInJsonc(text: string, path: string[], value: unknown, eol: string): string {
  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const format = (content: unknown, indent: string) =>
    JSON.stringify(content, null, step).replaceAll("\n", eol + indent);

  function replace(node: Node, content: unknown): string {
    return text.slice(0, node.offset) + format(content, indentAt(text, node.offset)) + text.slice(endOf(node));
  }

  function append(object: Node, key: string, content: unknown): string {
    const outer = indentAt(text, object.offset);
    const last = object.children?.at(-1);
    const trailingComma = last && commaFollows(text, last);
    const commaAt = last ? endOf(last) : object.offset + 1;
    const inside = text.slice(commaAt, endOf(object) - 1);
    // After any comment, and before the line that closes the object.
    const closing = /(\r\n?|\n)[ \t]*$/.exec(inside)?.[0] ?? "";
    return [
      text.slice(0, commaAt),
      last && !trailingComma ? "," : "",
      inside.slice(0, inside.length - closing.length),
      `${eol}${outer}${step}${JSON.stringify(key)}: ${format(content, outer + step)}${trailingComma ? "," : ""}`,
      closing || eol + outer,
      text.slice(endOf(object) - 1),
    ].join("");
  }

  function set(node: Node, [key, ...rest]: string[]): string {
    if (key === undefined) return replace(node, value);
    if (node.type !== "object") return replace(node, nested([key, ...rest], value));
    const child = member(node, key);
    return child ? set(child, rest) : append(node, key, nested(rest, value));
  }

  const root = parseTree(text, [], { allowTrailingComma: true });
  if (root) return set(root, path);
  return `${text}${/[^\r\n]$/.test(text) ? eol : ""}${format(nested(path, value), "")}${eol}`;
}
