// The connection to the display's process. It mends itself.

const SILENT_MS = 3000;
const GIVE_UP_MS = 8000;
const RETRY_MS = 1000;
let socket;
let triedMs = 0;
let heardMs = -Infinity;

export const isConnected = () => socket?.readyState === WebSocket.OPEN && performance.now() < heardMs + SILENT_MS;

export function send(request) {
  if (isConnected()) socket.send(JSON.stringify(request));
  return isConnected();
}

export function connect(onNews, onPacket, onLoss) {
  function open() {
    if (socket) {
      socket.onmessage = socket.onclose = null;
      socket.close();
    }
    triedMs = performance.now();
    socket = new WebSocket(new URL("feed", location.href).href.replace("http", "ws"));
    socket.binaryType = "arraybuffer";
    socket.onclose = onLoss;
    socket.onmessage = ({ data }) => {
      heardMs = performance.now();
      if (typeof data === "string") onNews(JSON.parse(data));
      else onPacket(data);
    };
  }
  open();
  // A pulled cable closes nothing, so silence counts too.
  setInterval(() => {
    if (socket.readyState === WebSocket.CLOSED || performance.now() > Math.max(heardMs, triedMs) + GIVE_UP_MS) open();
  }, RETRY_MS);
}
