/** The behaviour suite's provider. Its counterparts in the other languages serve the same. */

import { account, Content, files, InvalidRequest, integer, provider, Result, sql } from "purvey";

const settings = provider.configuration({ upstream: String });

/** Some text. */
provider.resource("suite://text", { name: "text", mimeType: "text/plain" }, () => "plain é✓");

provider.resource("suite://blob", { mimeType: "image/png" }, () => Uint8Array.of(0, 159, 146, 150));

provider.resource("suite://json", () => ({ list: [1, true, null] }));

provider.resource("suite://many", () => [
  new Content("one", { mimeType: "text/markdown" }),
  new Content("two", { uri: "suite://text" }),
  new Content("three", { uri: "suite://unrouted" }),
]);

/**
 * The next integer.
 * @returns It, as text.
 */
function successor({ number }: { number: number }): string {
  return `${number + 1}`;
}

provider.resource(
  "suite://successors/{number}",
  {
    variables: { number: integer },
    listing: () => [1, 2].map((n) => ({ uri: `suite://successors/${n}`, name: `after ${n}` })),
    complete: { number: (prefix) => ["10", "11", "20"].filter((n) => n.startsWith(prefix)) },
    tool: { parameters: { number: "Any." } },
  },
  successor,
);

provider.resource(
  "suite://halves/{number}{?negate}",
  { name: "half", variables: { number: Number, negate: Boolean }, tool: true },
  ({ number, negate }) => `${number / (negate ? -2 : 2)}`,
);

provider.resource(
  "suite://echo/{word}{?suffix}",
  ({ uri, word, suffix = "none" }) => `${uri} ${word} ${suffix}`,
);

provider.resource("suite://joined{/parts*}", { name: "joined", tool: true }, ({ parts }) =>
  parts.join("+"),
);

provider.resource(
  "suite://sizes{?size}",
  {
    name: "sized",
    tool: { roles: ["staff"], parameters: { size: { required: true, choices: ["S", "L"] } } },
  },
  (variables) => variables.uri,
);

provider.resource("suite://errors/{kind}", async function erring({ kind }) {
  if (kind === "invalid") throw new InvalidRequest("ask nicely");
  if (kind === "failed") throw new Error("out of cheese");
});

provider.resource("suite://staff", { access: () => account.hasRole("staff") }, () => "staff only");

provider.resource(
  "suite://owners/{owner}",
  { access: async ({ owner }) => account.id() === owner },
  ({ owner }) => `${owner} ${account.hasScope("read")} ${account.claim("team")}`,
);

provider.resource("suite://random/kept", () => `${Math.random()}`);

provider.resource("suite://random/fresh", () => new Result(`${Math.random()}`, { maxAge: 0 }));

provider.resource("suite://random/tagged", { cache: { tags: ["dice"] } }, () => `${Math.random()}`);

provider.resource("suite://random/mine", () => `${account.id() ?? "anonymous"} ${Math.random()}`);

provider.resource("suite://files/{name}", ({ name }) =>
  files.list("/data")?.some((entry) => entry.name === name)
    ? files.readText(`/data/${name}`)
    : null,
);

provider.resource("suite://upstream/{path}", async ({ path }) => {
  const headers = { "x-asked": "yes" };
  const response = await fetch(`${settings().upstream}/${path}?q=1`, { headers });
  return `${response.status} ${response.headers.get("x-answered")} ${await response.text()}`;
});

provider.resource("suite://rows/{number}", { variables: { number: integer } }, ({ number }) => {
  const statement = "SELECT $1 - 10 AS less, $2 || name AS name FROM pets";
  const [found] = sql.query("main", statement, number, "é");
  return `${found.less} ${found.name}`;
});

provider.resource(
  "suite://digits/{size}",
  {
    mimeType: "text/plain",
    variables: { size: integer },
    range(offset, length, { size }) {
      const digit = (_: unknown, at: number) => "012345678\n".charCodeAt((offset + at) % 10);
      return { bytes: Uint8Array.from({ length: Math.min(length, size - offset) }, digit), size };
    },
  },
  ({ size }) => {
    throw new InvalidRequest(`${size} bytes are too many to send whole`);
  },
);
