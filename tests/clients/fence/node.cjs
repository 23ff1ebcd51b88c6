// What sitecustomize.py does for Python. Every TCP and TLS connection of Node's passes through this method.
const fs = require("node:fs");
const net = require("node:net");

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const host = (typeof first === "object" ? first.host : typeof second === "string" && second) || "localhost";
  if (!["127.0.0.1", "localhost"].includes(host)) {
    fs.appendFileSync(process.env.FENCE_LOG, `${host}\n`);
    throw new Error(`the tests' fence refused ${host}`);
  }
  return connect.apply(this, args);
};
