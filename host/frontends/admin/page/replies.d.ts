// What the JSON API answers. docs/admin.md describes it.

interface Replies {
  status: ServerStatus;
  log: { lines: LogLine[] };
  enable: { plugin: string; enabled: true };
  disable: { plugin: string; enabled: false };
  resources: { items: Listed[]; nextCursor: string | null };
  templates: { items: Listed[]; nextCursor: string | null };
  expand: { uri: string };
  complete: { values: string[]; hasMore: boolean };
  read: { contents: Content[]; explanation: Explanation };
  invalidate: { invalidated: number };
}

interface ServerStatus {
  version: string;
  config: string;
  configProblem: string | null;
  cache: { bytes: number; capacity: number };
  accounts: { name: string; roles: string[] }[];
  plugins: PluginReport[];
}

interface PluginReport {
  id: string;
  status: "serving" | "loading" | "failed" | "not-enabled";
  component: string;
  digest: string | null;
  resources: number;
  templates: number;
  tools: string[];
  grants: string[];
  problems: string[];
  toEnable: string | null;
  roles: string[];
  uris: string[];
  canSwitch: boolean;
  activity: {
    reads: Record<string, number>;
    hitSeconds: Quantiles | null;
    missSeconds: Quantiles | null;
  } | null;
}

interface Quantiles {
  p50: number;
  p99: number;
}

interface LogLine {
  time: string;
  level: string;
  message: string;
}

/** A resource has `uri`. A template has `uriTemplate` and `variables`. */
interface Listed {
  name: string;
  title?: string;
  description?: string;
  uri?: string;
  uriTemplate?: string;
  variables?: { name: string; required: boolean }[];
}

interface Content {
  uri: string;
  mimeType?: string;
  text?: string;
  blob?: string;
}

interface Explanation {
  plugin: string;
  uri: string;
  template: string | null;
  variables: [string, string][];
  fromCache: boolean;
  dependsOn: string[];
  tags: string[];
  notStoredBecause: string | null;
  lives: string;
  sharedWith: string;
  ttlMs: number;
  cacheScope: string;
  privateBecause: string | null;
}

type Persona = null | string | { id: string; roles: string[]; scopes: string[]; claims: object };
