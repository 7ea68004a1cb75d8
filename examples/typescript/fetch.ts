// Reads a whole page from `fetchward serve`, a window at a time, with nothing but `fetch`.
//   npm ci && npm run build && SERVE_KEY=... node dist/fetch.js URL

const service = process.env.SERVE_URL ?? "http://127.0.0.1:8750";

// /openapi.json has all the options and fields.
type Call = { url: string; query?: string; max_chars?: number; start?: number; version?: string };
type Page = { text: string; content: string; next_start: number | null; version: string };
type Failure = { error: string; message: string; retryable: boolean; retry_after: number | null };

async function webFetch(call: Call): Promise<Page | Failure> {
  const response = await fetch(`${service}/v1/fetch`, {
    method: "POST",
    headers: { Authorization: `Bearer ${process.env.SERVE_KEY}`, "Content-Type": "application/json" },
    body: JSON.stringify(call),
  });
  const answer = (await response.json()) as Page | Failure;
  if (response.status !== 429) return answer;
  // The team is at its limit. It is safe to ask again.
  await new Promise((wake) => setTimeout(wake, 1000 * ((answer as Failure).retry_after ?? 1)));
  return webFetch(call);
}

let call: Call = { url: process.argv[2] };
for (;;) {
  const answer = await webFetch(call);
  if ("error" in answer) {
    console.error(`${answer.error}: ${answer.message}`);
    process.exitCode = 1;
    break;
  }
  process.stdout.write(answer.content); // A model should read `text`, which also says where the page came from.
  if (answer.next_start === null) break;
  call = { ...call, start: answer.next_start, version: answer.version };
}
