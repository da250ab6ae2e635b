// Sending a file. It takes XMLHttpRequest, since fetch does not tell how much has gone.
import { authorization, Problem, refusal } from "./client";
import type { JsonText } from "./json";
import { token } from "./session";

export interface Upload {
  file: Blob;
  type: string;
  signal: AbortSignal;
  /** Hears how many of the file's bytes have gone. */
  sent?: (bytes: number) => void;
  /** Hears the newest whole line of a reply that comes line by line. */
  heard?: (line: JsonText) => void;
}

const lastLineOf = (text: string) => text.trimEnd().slice(text.trimEnd().lastIndexOf("\n") + 1);

/** Gives the reply's last line, or throws a `Problem`. */
export function upload(path: string, { file, type, signal, sent, heard }: Upload): Promise<JsonText> {
  const bearer = token.value;
  const post = new XMLHttpRequest();
  post.open("POST", path);
  for (const [name, value] of Object.entries({ "Content-Type": type, ...authorization(bearer) })) {
    post.setRequestHeader(name, value);
  }
  signal.addEventListener("abort", () => post.abort());
  post.upload.onprogress = ({ loaded }) => sent?.(loaded);
  post.onprogress = () =>
    post.status === 200 && post.responseText.endsWith("\n") && heard?.(lastLineOf(post.responseText));
  return new Promise((resolve, reject) => {
    post.onloadend = () => {
      if (post.status === 0) reject(Problem.from(null));
      else if (post.status === 200) resolve(lastLineOf(post.responseText));
      else reject(refusal(post.status, post.responseText, bearer));
    };
    post.send(file);
  });
}
