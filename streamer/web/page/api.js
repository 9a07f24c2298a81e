// Asking the daemon. Addresses are relative, so the page also works behind a proxy's path.

const PATIENCE_MS = 30_000;

export function address(route, query = {}) {
  const url = new URL(`api/${route}?${new URLSearchParams(query)}`, location);
  url.username = url.password = ""; // fetch refuses them, and the browser remembers them anyway
  return url;
}

export async function ask(route, query, patienceMs = PATIENCE_MS) {
  const response = await fetch(address(route, query), { signal: AbortSignal.timeout(patienceMs) });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `HTTP ${response.status}`), { status: response.status });
}

/** Loads and shows something whenever its key changes. A slow answer never overwrites a newer one. */
export function following(load, show) {
  let wanted;
  return async (...question) => {
    const key = JSON.stringify(question);
    if (key === wanted) return;
    wanted = key;
    try {
      const answer = await load(...question);
      if (key === wanted) show(answer, ...question);
    } catch (error) {
      if (key !== wanted) return;
      wanted = undefined; // so that the next poll tries again
      throw error;
    }
  };
}
