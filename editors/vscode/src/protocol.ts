// Keelson's own requests, and the parts of their replies that the extension reads.
// crates/model/src/request has the whole types.

export interface Requests {
  overview: { params: { after?: string }; reply: Board };
  inbox: { params: { ack?: string[] }; reply: { notices: Notice[] } };
  similar: { params: { text: string }; reply: { matches: Match[] } };
  "decision/list": { params: object; reply: { decisions: Decision[] } };
  "decision/show": { params: { id: string }; reply: { sites: LinkedSite[] } };
}

/** Sends `keelson/NAME`. */
export type Ask = <Name extends keyof Requests>(
  name: Name,
  params: Requests[Name]["params"],
) => Promise<Requests[Name]["reply"]>;

/** Lines and columns start at 1, and columns count characters. */
export interface Location {
  path: string;
  line: number;
  column: number;
  symbol?: string;
  label?: string;
  /** Set where the place is in another worker's view. */
  worker?: string;
}

export interface Match extends Location {
  signature: string;
}

export interface LinkedSite extends Location {
  rev: number;
}

export interface Notice {
  id: string;
  rule: string;
  from: string;
  message: string;
  locations: Location[];
}

export interface Decision {
  id: string;
  path: string;
  title: string | null;
  status: string;
  superseded_by: string | null;
  rev: number;
  sealed: boolean;
  links: number;
  unreadable?: string;
}

export interface Worker {
  name: string;
  /** Null for a worker with no worktree on this machine. */
  path: string | null;
  changed_files: number;
  notices: number;
  idle: boolean;
  /** The one that it holds. */
  task?: { id: string; title: string } | null;
}

export interface Board {
  version: string;
  workers: Worker[];
  claims: { worker: string; pattern: string }[];
  freezes: { path: string; splitter: string; why: string }[];
  breaks: { id: string; author: string; why: string }[];
  waits: { worker: string; on: string; reason: string }[];
  problems: string[];
}
