// Clients that speak HTTP by hand.
import { once } from "node:events";
import net from "node:net";
import { defer } from "./process.js";

/** A raw connection to the box. `heard` grows as the box answers. */
export async function connect(t, box) {
  const socket = net.connect(box.port, "127.0.0.1");
  defer(t, () => socket.destroy());
  socket.heard = "";
  socket
    .on("error", () => {})
    .on("data", (bytes) => {
      socket.heard += bytes;
    });
  await once(socket, "connect");
  return socket;
}

/** Sends a request that ends its connection, and gives all that comes back. */
export async function exchange(t, box, line, headers = ["Host: localhost"], body = "") {
  const socket = await connect(t, box);
  const length = body ? [`Content-Length: ${body.length}`] : [];
  socket.write([line, ...headers, ...length, "Connection: TE, Close", "", body].join("\r\n"));
  await once(socket, "end");
  return socket.heard;
}
