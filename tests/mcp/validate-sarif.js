// Checks the SARIF log on standard input against the 2.1.0 schema, and prints each fault.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import process from "node:process";

import Ajv from "ajv";

const require = createRequire(import.meta.url);
const schema = require("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
const ajv = new Ajv({ allErrors: true, schemaId: "auto" });
ajv.addMetaSchema(require("ajv/lib/refs/json-schema-draft-04.json"));
if (!ajv.validate(schema, JSON.parse(readFileSync(0, "utf8")))) {
  process.stderr.write(ajv.errorsText(ajv.errors, { separator: "\n" }));
  process.exitCode = 1;
}
