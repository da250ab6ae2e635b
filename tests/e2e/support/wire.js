// Bare TCP on loopback, for what happens below HTTP and SMTP.
import { once } from "node:events";
import net from "node:net";
import { defer, freePort } from "./process.js";

/** Calls `serve(socket)` for each connection, and gives the port. */
export async function listenOnLoopback(t, serve) {
  const [port, sockets] = [await freePort(), new Set()];
  const server = net.createServer((socket) => {
    sockets.add(socket.on("error", () => {}));
    serve(socket);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  defer(t, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return port;
}

/** Passes bytes to and from `port`, and counts them. While `damages` is set, it flips a bit in all that comes back. */
export async function startWire(t, port) {
  const wire = { bytes: 0, damages: false };
  wire.port = await listenOnLoopback(t, (near) => {
    const far = net.connect(port, "127.0.0.1").on("error", () => {});
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on("close", () => to.end());
      from.on("data", (bytes) => {
        wire.bytes += bytes.length;
        if (wire.damages && from === far) bytes[bytes.length - 1] ^= 1;
        to.write(bytes);
      });
    }
  });
  return wire;
}
