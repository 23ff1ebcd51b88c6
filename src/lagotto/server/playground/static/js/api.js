// Calls to the server that served this page.

export const baseUrl = new URL("../..", import.meta.url).href.replace(/\/$/, "");

export class ApiError extends Error {
  constructor(message, { status, detail = {}, retryAfter } = {}) {
    super(message);
    Object.assign(this, { status, detail, retryAfter });
  }
}

// The key lasts as long as the tab. A browser that blocks storage keeps it until the page is left.
let key = "";
try {
  key = sessionStorage.getItem("key") ?? "";
} catch {}

export const hasKey = () => key !== "";

export function useKey(value) {
  key = value;
  try {
    sessionStorage.setItem("key", value);
  } catch {}
}

/** A successful response to a GET, or to a POST if there is a body. Anything else throws. */
export async function call(path, body, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const post = body && {
    method: "POST",
    headers: { ...headers, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(baseUrl + path, { headers, signal, ...post }).catch(() => {
    throw new ApiError("The server did not answer. Is `lagotto` still running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({})); // a proxy's error page is not JSON
  throw new ApiError(detail?.error ?? "The reply did not come from Lagotto: check any proxy before it.", {
    status: response.status,
    detail,
    retryAfter: response.headers.get("Retry-After"),
  });
}

export const json = async (...request) => (await call(...request)).json();

/** The data of each server-sent event. Lagotto puts it on one line. */
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}
