/** The host's interfaces, in the shapes that ComponentizeJS gives them. */

declare module "purvey:provider/account@0.1.0" {
  /** Undefined for an anonymous caller. */
  export function id(): string | undefined;
  export function hasRole(role: string): boolean;
  export function hasScope(scope: string): boolean;
  /** A string claim as it is, any other as JSON. */
  export function claim(name: string): string | undefined;
}

declare module "purvey:provider/configuration@0.1.0" {
  export function get(): string;
}

declare module "purvey:provider/sql@0.1.0" {
  export type Value =
    | { tag: "null"; val?: undefined }
    | { tag: "boolean"; val: boolean }
    | { tag: "integer"; val: bigint }
    | { tag: "real"; val: number }
    | { tag: "text"; val: string }
    | { tag: "blob"; val: Uint8Array };
  export function dialectOf(database: string): "sqlite" | "postgres" | undefined;
  export function query(
    database: string,
    statement: string,
    parameters: Value[],
  ): { columns: string[]; rows: Value[][] };
}

declare module "purvey:provider/tools@0.1.0" {
  export interface Parameter {
    name: string;
    valueType: "text" | "integer" | "number" | "boolean";
    description?: string;
    required: boolean;
    choices: string[];
  }
  export interface Tool {
    template: string;
    parameters: Parameter[];
    roles: string[];
  }
  export function offer(tool: Tool): void;
}

declare module "wasi:filesystem/preopens@0.2.0" {
  export interface Descriptor extends Disposable {
    openAt(
      pathFlags: { symlinkFollow?: boolean },
      path: string,
      openFlags: { directory?: boolean },
      flags: { read?: boolean },
    ): Descriptor;
    read(length: bigint, offset: bigint): [Uint8Array, boolean];
    stat(): { size: bigint };
    readDirectory(): Disposable & {
      readDirectoryEntry(): { type: string; name: string } | undefined;
    };
  }
  export function getDirectories(): [Descriptor, string][];
}
