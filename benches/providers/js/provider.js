// The JavaScript provider that the benchmark reads from.

import { integer, provider } from "purvey";

const LINE = 'A line of plain text, with one "quoted" word for JSON to escape\n';
const options = { mimeType: "text/plain", variables: { size: integer } };

/** @param {{ size: number }} variables */
const text = ({ size }) => LINE.repeat(size / LINE.length);

provider.resource("bench://text/{size}/0", { ...options, name: "text" }, text);
provider.resource(
  "bench://fresh-text/{size}/0",
  { ...options, name: "fresh-text", cache: { maxAge: 0 } },
  text,
);
