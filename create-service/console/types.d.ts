// What the console reads of the API's replies, and uses of its two libraries.

type Scope = "read" | "create" | "edit" | "disable" | "logs";
interface Caller {
  id: string;
  owner: string;
  admin: boolean;
  scopes: Scope[];
  domains: string[] | null;
  expires_at: string | null;
}
interface ApiKey extends Caller {
  last_used_at: string | null;
  revoked_at: string | null;
}
interface Domain {
  domain: string;
  host: string;
  base_url: string;
  ignore_case: boolean;
  aliases: string[];
  owners: string[] | null;
  root_url: string | null;
  not_found_url: string | null;
  expired_url: string | null;
}

// What a view is given. `signal` fires when the view is left, and `reload` draws it afresh.
interface Visit {
  caller: Caller;
  domains: Domain[];
  query: URLSearchParams;
  signal: AbortSignal;
  reload: () => Promise<void>;
}

// A form's fields, by name.
type Values = Record<string, any>;
// What a dialog shows. `values` fills its fields, and `then` follows its success.
interface Question {
  title: string;
  about?: string;
  fields?: Node[];
  values?: Values;
  then: (result: any) => void;
}

interface Rule { when: Record<string, string[]> & { percent?: number }; url: string }

interface LinkKey { code: string; domain: string }
interface Link extends LinkKey {
  short_url: string;
  url: string | null;
  title: string | null;
  tags: string[];
  starts_at: string | null;
  expires_at: string | null;
  rules: Rule[];
  owner: string | null;
  key_id: string | null;
  state: "active" | "scheduled" | "disabled" | "expired" | "erased";
  revision: number;
  created_at: string;
  clicks?: number;
  disabled_at: string | null;
  disabled_by: string | null;
  disabled_reason: string | null;
}
interface LinkPage { links: Link[]; next_cursor: string | null }

interface HistoryItem {
  action: "edit" | "transfer" | "disable" | "restore" | "erase";
  by: string;
  at: string;
  reason: string | null;
  changes?: Record<string, { old: unknown; new: unknown }> | null;
}

type Breakdown = { name: string; clicks: number }[];
interface Stats {
  clicks: number;
  as_of: string | null;
  note: string;
  warnings: string[];
  range: { clicks: number; bots: number; interval: string };
  breakdown_range: { from: string; to: string; exact: boolean };
  series: { start: string; clicks: number; bots: number }[];
  referrers: Breakdown;
  countries: Breakdown;
  devices: Breakdown;
}
type LinkSummary = Pick<Link, "code" | "domain" | "short_url" | "url" | "title" | "clicks">;
interface TopLinks { links: LinkSummary[]; warnings: string[] }
interface TagTotals { tag: string; links: number; clicks: number }

interface Proof {
  complete: boolean;
  reason: string | null;
  database: { state: string };
  redis: { state: string; error: string | null };
  edges: { name: string; state: string }[];
  cdns: { name: string; state: string; error: string | null }[];
}

interface Edge {
  name: string;
  state: string;
  heard_at: string;
  log_lag_ms: number;
  preload: { status: string; links: number; share: number; zone_bytes_for_all: number } | null;
  hit_rate: number | null;
  requests_per_second: number | null;
}

interface PurgeBacklog {
  name: string;
  retired: boolean;
  waiting: number;
  finishing: number;
  oldest_age_ms: number;
  failures: number;
  error: string | null;
}

declare class Chart {
  constructor(canvas: HTMLCanvasElement, configuration: object);
  data: { labels: string[]; datasets: { data: number[] }[] };
  update(): void;
  destroy(): void;
}

declare function qrcode(version: 0, correction: "M"): {
  addData(text: string, mode: "Alphanumeric" | "Byte"): void;
  make(): void;
  getModuleCount(): number;
  isDark(row: number, column: number): boolean;
  createSvgTag(options: { cellSize: number; margin: number; scalable: true }): string;
};
