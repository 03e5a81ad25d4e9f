import * as v from "valibot";
import { Failure } from "../base/failure.ts";

/** One setting, defined once for its flag, its variable, its key in a file and its line in the help. */
export interface Option<Value = unknown> {
  description: string;
  /** What its value is called in the help. A switch has none. */
  hint?: string;
  short?: string;
  variable?: string;
  repeatable?: boolean;
  /** The switch that the short form stands for when no whole number follows it. */
  shortAlone?: string;
  /** The help for its `--no-` form, which unsets an option that takes a value. */
  without?: string;
  choices?: readonly string[];
  /** The allowed range, as text for the reference. */
  range?: string;
  default: Value;
  /** Its messages finish the sentence "NAME …". */
  schema: v.GenericSchema;
  /** Converts a flag's or a variable's text before it is validated. */
  fromText?(text: string): unknown;
  /** Replaces the usual message for a bad value. */
  explain?(text: string): string;
}

export type Options = Record<string, Option>;
export type Values<Table extends Options> = { [Key in keyof Table]: Table[Key]["default"] };

type OptionSpec = Pick<Option, "description" | "short" | "shortAlone" | "variable" | "explain">;

export const flagName = (key: string): string => key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

const nonEmpty = v.pipe(v.string("must be a string"), v.nonEmpty("must not be empty"));

const ON = /^\s*(true|1|yes|on)\s*$/i;
const OFF = /^\s*(false|0|no|off)\s*$/i;

export const toggle = (spec: OptionSpec & { default?: boolean }): Option<boolean> => ({
  default: false,
  ...spec,
  schema: v.boolean("must be true or false"),
  fromText: (text) => ON.test(text),
});

export const text = (spec: OptionSpec & { hint: string; schema?: v.GenericSchema }): Option<string | undefined> => ({
  schema: nonEmpty,
  ...spec,
  default: undefined,
});

export const list = (spec: OptionSpec & { hint: string }): Option<string[]> => ({
  ...spec,
  repeatable: true,
  default: [],
  schema: v.array(nonEmpty, "must be an array of strings"),
});

export function integer(
  spec: OptionSpec & { hint: string; min: number; max?: number; default: number },
): Option<number> {
  const { min, max } = spec;
  const range = max === undefined ? `at least ${min}` : `between ${min} and ${max}`;
  const whole = `must be a whole number ${max === undefined ? "of " : ""}${range}`;
  return {
    ...spec,
    range,
    schema: v.pipe(
      v.number(whole),
      v.integer(whole),
      v.minValue(min, `must be ${range}`),
      v.maxValue(max ?? Number.MAX_SAFE_INTEGER, `must be ${range}`),
    ),
    fromText: (value) => (/^\s*-?\d+\s*$/.test(value) ? Number(value) : value),
  };
}

export const milliseconds = (spec: OptionSpec & { min: number; max?: number; default: number }): Option<number> =>
  integer({ ...spec, hint: "ms" });

export const choice = <const Word extends string, Default extends Word | undefined>(
  spec: OptionSpec & { choices: readonly Word[]; default: Default },
): Option<Word | Default> => ({
  ...spec,
  hint: spec.choices.join("|"),
  schema: v.picklist(spec.choices, `must be one of ${spec.choices.join(", ")}`),
  fromText: (value) => value.toLowerCase(),
});

/** Checks what was typed for `option`. `name` is the flag or variable that it came from. */
export function parseOptionValue(option: Option, name: string, typed: string): unknown {
  const value = option.fromText ? option.fromText(typed) : typed;
  const result = v.safeParse(option.schema, option.repeatable ? [value] : value);
  if (result.success) return result.output;
  const rule = `${name} ${result.issues[0].message}`;
  throw new Failure(option.explain ? `${option.explain(typed)}: ${rule}` : `${rule} (got '${typed}')`);
}

export function fromVariables<Table extends Options>(table: Table, env: NodeJS.ProcessEnv): Partial<Values<Table>> {
  const values: Record<string, unknown> = {};
  for (const [key, option] of Object.entries(table)) {
    const typed = option.variable && env[option.variable];
    if (!typed) continue;
    values[key] = parseOptionValue(option, option.variable as string, typed);
    // reloaderoo 1.1 reads any other word as off, so a client's entry that has one must still start.
    if (values[key] === false && !OFF.test(typed)) {
      const rule = `${option.variable} must be true, 1, yes, on, false, 0, no or off`;
      process.stderr.write(`Warning: ${rule} (got '${typed}'). It counts as off.\n`);
    }
  }
  return values as Partial<Values<Table>>;
}

export const defaultsOf = <Table extends Options>(table: Table): Values<Table> =>
  Object.fromEntries(Object.entries(table).map(([key, option]) => [key, option.default])) as Values<Table>;
