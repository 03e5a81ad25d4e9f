import assert from "node:assert/strict";
import { oneShot } from "../one-shot.ts";
import { assertListsServerTools } from "../raw-client.ts";
import type { Row } from "../row.ts";
import { commandFor, filledIn, leanServer, nodeScript, SERVER, type Subject } from "../subjects.ts";

function listing(subject: Subject, server: string[]) {
  const floor = [...nodeScript("programs/bare-list.js"), ...server];
  const ours = commandFor(subject, ["inspect", "list-tools"], server);
  const words = {
    direct: undefined,
    floor,
    contender: ours,
    peer: ours,
    template: filledIn(subject, "{server}", server),
  }[subject.role];
  return words && oneShot(words, (stdout) => assertListsServerTools(JSON.parse(stdout)));
}

export const inspectRows: Row[] = [
  {
    name: "--version",
    unit: "ms",
    forPeers: true,
    samples: 21,
    warmUps: 1,
    async prepare({ role, prefix }) {
      if (role === "direct" || role === "template") return undefined;
      const words = role === "floor" ? [process.execPath, "-e", "0"] : [...prefix, "--version"];
      return oneShot(words, (stdout) => assert(role === "floor" || /^\d+\./.test(stdout)));
    },
  },
  {
    name: "inspect list-tools",
    unit: "ms",
    target: 1.25,
    forPeers: true,
    samples: 11,
    warmUps: 0,
    prepare: async (subject) => listing(subject, SERVER),
  },
  ...[10, 10_000].map(
    (tools): Row => ({
      name: `scale: inspect, ${tools.toLocaleString("en")} tools`,
      unit: "ms",
      // reloaderoo 1.1 cuts a large list off.
      forPeers: tools === 10,
      samples: 5,
      warmUps: 0,
      prepare: async (subject) => listing(subject, leanServer(tools)),
    }),
  ),
];
