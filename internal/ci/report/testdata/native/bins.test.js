const test = require("node:test"), assert = require("node:assert");
test("bins", async (t) => {
  await t.test("left", () => assert.strictEqual(12, 13));
  await t.test("right", () => { throw new RangeError("no such table"); });
});
