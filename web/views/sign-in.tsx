import { useEffect, useState } from "preact/hooks";
import { api, Problem, request } from "../api/client";
import { ending, signIn } from "../api/session";
import { Code } from "../ui/code";
import { Field } from "../ui/field";

export function SignIn() {
  const [error, setError] = useState<string>();
  useEffect(() => {
    document.title = "Sign in · outboxd";
    document.getElementById("field-token")?.focus();
  }, []);

  async function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const token = String(form.get("token")).trim();
    // fetch throws on a header that it can't send, which would read as a server that can't be reached.
    if (!/^[!-~]+$/.test(token)) return setError("Paste a whole token, and nothing else.");
    try {
      await request(api(["status"]), {}, token);
      signIn(token, form.has("remember"));
    } catch (thrown) {
      const problem = Problem.from(thrown);
      setError(
        problem.status === 401 && !problem.message.includes("expired")
          ? "This token is not known here, or was revoked."
          : problem.message,
      );
    }
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <img src="assets/icon.svg" alt="" width="40" height="40" />
        <h1>Sign in to outboxd</h1>
        {ending.value && (
          <div class="note warn" role="alert">
            <p>{ending.value}</p>
          </div>
        )}
        <Field name="token" label="API token" control="password" error={error} />
        <Field name="remember" label="Stay signed in on this device" control="checkbox" />
        <button type="submit" class="button primary">
          Sign in
        </button>
        <p class="muted">No token yet? Make one on the box:</p>
        <Code copy="outboxd token create NAME --scope admin --data-dir DIR" />
      </form>
    </main>
  );
}
