import { existsSync } from "node:fs";
import { join } from "node:path";

const FILE_NAMES = ["reloaderoo.toml", "synf.toml"];

export const configFilesIn = (dir: string): string[] => FILE_NAMES.map((name) => join(dir, name));
export const findProjectFile = (dir: string): string | undefined => configFilesIn(dir).find(existsSync);
