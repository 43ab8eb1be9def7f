// What the console reads of the API's replies, and uses of its two libraries.

interface Caller { owner: string; admin: boolean }
interface Domain { domain: string; host: string; base_url: string }

// What a view is given. `signal` fires when the view is left.
interface Visit { caller: Caller; domains: Domain[]; query: URLSearchParams; signal: AbortSignal }

interface LinkKey { code: string; domain: string }
interface Link extends LinkKey {
  short_url: string;
  url: string | null;
  owner: string;
  state: "active" | "disabled" | "expired";
  created_at: string;
  expires_at: string | null;
  title: string | null;
  tags: string[];
  disabled_at: string | null;
  disabled_by: string | null;
  disabled_reason: string | null;
}
interface LinkPage { links: Link[]; next_cursor: string | null }

type Breakdown = { name: string; clicks: number }[];
interface Stats {
  clicks: number;
  as_of: string | null;
  note: string;
  range: { clicks: number; bots: number; interval: string };
  series: { start: string; clicks: number; bots: number }[];
  referrers: Breakdown;
  countries: Breakdown;
  devices: Breakdown;
}

interface Takedown {
  complete: boolean;
  redis: { state: string; error: string | null };
  edges: { name: string; state: string }[];
  cdns: { name: string; state: string; error: string | null }[];
}

interface Edge {
  name: string;
  state: string;
  heard_at: string;
  log_lag_ms: number;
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
  addData(text: string): void;
  make(): void;
  getModuleCount(): number;
  isDark(row: number, column: number): boolean;
};
