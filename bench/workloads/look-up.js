import { MB } from "./sizes.js";

export const lookUpWorkload = {
  name: "look-up",
  group: "limits",
  title: "Look up one key in 3 million sorted rows",
  async measure(workspace) {
    const rows = workspace.scaled(3_000_000);
    const table = await workspace.events("varve", { rows });
    const id = Math.floor(0.618 * rows);
    const { facts } = await workspace.measure("varve", [{ task: "lookUp", table, id }]);
    const label = "One key in 3 million sorted rows";
    return [
      { label: `${label}: data read`, value: facts.firstBytes / MB, unit: "MB", atMost: 1 },
      { label: `${label}, again: data read`, value: facts.laterBytes / MB, unit: "MB", atMost: 0 },
      { label: `${label}, again: time`, value: facts.laterMs, unit: "ms", atMost: 5 },
    ];
  },
};
