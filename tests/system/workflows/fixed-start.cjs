// act must be told every runner label beforehand, so this fixes the four random bytes that a start puts in its labels.
const crypto = require("node:crypto");

const { randomBytes } = crypto;
crypto.randomBytes = (size, ...rest) =>
  size === 4 && rest.length === 0 ? Buffer.alloc(4) : randomBytes(size, ...rest);
require("node:module").syncBuiltinESMExports();

// act cannot re-run only the failed jobs, so here the start always takes itself to be of the first attempt.
process.env.GITHUB_RUN_ATTEMPT = "1";
