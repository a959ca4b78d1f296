// Serves draw_array.html on loopback, opens it in headless Chromium and prints what it posts back.
// Arguments: the browser, the folder with Atlas's output, and the job as JSON.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const [browser, output, job] = process.argv.slice(2);
const here = fileURLToPath(new URL(".", import.meta.url));
const folders = { page: here, output, three: join(here, "../../node_modules/three"), shaders: join(here, "../../examples/shaders") };
const types = { ".js": "text/javascript", ".html": "text/html" };

const server = createServer(async (request, response) => {
  const [, first, ...rest] = new URL(request.url, "http://127.0.0.1").pathname.split("/").map(decodeURIComponent);
  if (first === "result") server.emit("result", await text(request));
  if (!(first in folders)) return response.end(job);
  const path = join(folders[first], ...rest), data = await readFile(path).catch(() => null);
  response.writeHead(data ? 200 : 404, { "content-type": types[extname(path)] ?? "application/octet-stream" }).end(data);
});
await once(server.listen(0, "127.0.0.1"), "listening");

const profile = await mkdtemp(join(tmpdir(), "atlas-chromium-"));
const flags = [
  "--headless", "--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic", "--no-first-run",
  "--disable-background-networking", "--disable-component-update", "--disable-sync", `--user-data-dir=${profile}`,
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []), // Chromium does not start as root with its sandbox.
];
const child = spawn(browser, [...flags, `http://127.0.0.1:${server.address().port}/page/draw_array.html`], { stdio: "ignore" });
const exited = once(child, "exit");
try {
  const [result] = await once(server, "result", { signal: AbortSignal.timeout(90_000) });
  console.log(result);
} finally {
  child.kill();
  await exited;
  server.closeAllConnections();
  server.close();
  await rm(profile, { recursive: true, force: true, maxRetries: 10 });
}
