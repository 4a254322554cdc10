import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { TOOLS } from "../support/paths.ts";
import { createRepository, SCRIPTED } from "../support/repository.ts";

/** A fake of the Docker engine endpoints that `docker tag` and `docker events` use. */
async function startEngine() {
  const tags: { at: number; ID: string; name: string }[] = [];
  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? "", "http://engine");
    const ID = /\/images\/(.+)\/tag$/.exec(pathname)?.[1];
    if (ID) tags.push({ at: Date.now() / 1000, ID, name: `${query.get("repo")}:${query.get("tag")}` });
    const isAsked = ({ at }: { at: number }) =>
      pathname.endsWith("/events") && at >= Number(query.get("since")) && at <= Number(query.get("until"));
    const events = tags.filter(isAsked).map(({ ID, name }) => ({
      Type: "image",
      Action: "tag",
      Actor: { ID, Attributes: { name } },
    }));
    response.writeHead(ID ? 201 : 200, { "Api-Version": "1.47", "Content-Type": "application/json" });
    response.end(events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return `tcp://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function runGate(build: string) {
  const project = createRepository({
    "noisegate.yml": { build, tasks: { load: SCRIPTED } },
    Dockerfile: "FROM scratch",
    cost: "100",
  });
  project.write({ cost: "101" });
  const PATH = `${join(TOOLS, "docker/bin")}:${process.env.PATH}`;
  return project.run([], { PATH, DOCKER_HOST: await startEngine() });
}

test("builds that give one tag to different images are refused, since both sides would run the last", async () => {
  const { code, result } = await runGate("docker tag image$(cat cost) shop");
  expect(code).toBe(2);
  expect(result.error?.message).toMatch(/both sides tag the image \S*shop:latest.*--iidfile/);
});

test.each(["docker tag image$(cat cost) shop:$(cat cost)", "docker tag toolchain builder"])(
  "a tag of its own, or one for the same image, is measured: %s",
  async (build) => {
    expect((await runGate(build)).code).toBe(0);
  },
);
