import type { IdleTurn } from "../idle.ts";
import type { Journal } from "../journal/journal.ts";
import type { Services } from "../services.ts";

/** The objects that subcommands use. */
export interface CommandServices extends Services {
  idleTurn: IdleTurn;
  journal: Journal;
}
