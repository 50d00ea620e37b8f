/**
 * Reads the folders in the plugin's `allow.dirs`, by the paths that they have there. Each function
 * gives nothing for a missing path, which a resource can return as "not found".
 */

import { type Descriptor, getDirectories } from "wasi:filesystem/preopens@0.2.0";
import type { Range } from "./model.ts";

export interface Entry {
  name: string;
  /** `regular-file`, `directory`, `symbolic-link`, or another of WASI's descriptor types. */
  type: string;
}

export function readText(path: string): string | undefined {
  const bytes = readBytes(path);
  return bytes && new TextDecoder().decode(bytes);
}

export function readBytes(path: string): Uint8Array | undefined {
  return withOpen(path, (file) => {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for (let isAtEnd = false; !isAtEnd;) {
      const [chunk, ended] = file.read(CHUNK_SIZE, BigInt(size));
      chunks.push(chunk);
      size += chunk.length;
      isAtEnd = ended;
    }
    const bytes = new Uint8Array(size);
    chunks.reduce((offset, chunk) => {
      bytes.set(chunk, offset);
      return offset + chunk.length;
    }, 0);
    return bytes;
  });
}

/** Up to `length` bytes from `offset`, with the file's size: what a resource's `range` returns. */
export function readRange(path: string, offset: number, length: number): Range | undefined {
  return withOpen(path, (file) => {
    const size = Number(file.stat().size);
    const bytes = new Uint8Array(Math.max(0, Math.min(length, size - offset)));
    let filled = 0;
    for (let isAtEnd = false; !isAtEnd && filled < bytes.length;) {
      const [chunk, ended] = file.read(BigInt(bytes.length - filled), BigInt(offset + filled));
      bytes.set(chunk, filled);
      filled += chunk.length;
      isAtEnd = ended;
    }
    return { bytes: bytes.subarray(0, filled), size };
  });
}

/** A folder's entries, sorted by name. */
export function list(path: string): Entry[] | undefined {
  return withOpen(path, (folder) =>
    disposing(folder.readDirectory(), (stream) => {
      const entries: Entry[] = [];
      for (let entry = stream.readDirectoryEntry(); entry; entry = stream.readDirectoryEntry()) {
        entries.push(entry);
      }
      return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
    }),
  );
}

const CHUNK_SIZE = 65536n;

/** Longest path first, so that a grant inside another wins. */
let grants: { root: Descriptor; prefix: string }[] | undefined;

function withOpen<T>(path: string, use: (descriptor: Descriptor) => T): T | undefined {
  grants ??= getDirectories()
    .map(([root, name]) => ({ root, prefix: name.endsWith("/") ? name : `${name}/` }))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  const grant = grants.find(({ prefix }) => `${path}/`.startsWith(prefix));
  if (!grant) {
    throw new Error(`${path} is not in a folder that the plugin's \`allow.dirs\` grants`);
  }
  const inside = path.slice(grant.prefix.length) || ".";
  try {
    return disposing(grant.root.openAt({ symlinkFollow: true }, inside, {}, { read: true }), use);
  } catch (error) {
    const { payload } = error as { payload?: string };
    if (payload === "no-entry" || payload === "not-directory") return undefined;
    throw new Error(`${path}: ${payload ?? error}`);
  }
}

/** The host limits open handles, and the engine would close them only when it collects. */
function disposing<R extends Disposable, T>(resource: R, use: (resource: R) => T): T {
  try {
    return use(resource);
  } finally {
    resource[Symbol.dispose ?? Symbol.for("dispose")]();
  }
}
