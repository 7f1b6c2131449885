// Why the model takes the item on show for a class.
import { $, className, element, fill, spelled } from "./dom.js";
import { inBrief } from "./item.js";
import { get } from "./server.js";

let wanted = null;
let asked = null;

export function hideReasons() {
  wanted = null;
  $("reasons").hidden = true;
}

export async function showReasons(item) {
  wanted = item;
  $("reasons").hidden = false;
  fill($("reasons-text"), element("p.soft", "Working it out…"));
  await asked; // The first may take seconds, and a browser has few connections to wait on.
  if (wanted !== item) return;
  asked = get(`reasons/${item.row}`).catch((error) => ({ excuse: error.message }));
  const reply = await asked;
  if (wanted !== item) return;
  if (reply.excuse) return fill($("reasons-text"), element("p.soft", reply.excuse));
  const alike = (other) =>
    element("li", inBrief(other), element("span.soft", element("b", className(spelled(other.label ?? []))), ` ${other.name}`));
  // The model may have learned more since it made the guess on show.
  const now = item.guess && spelled(item.guess) !== spelled(reply.label) ? "now " : "";
  fill(
    $("reasons-text"),
    reply.causes.length > 0 && element("p.soft", `It ${now}looks like `, className(spelled(reply.label)), " because of:"),
    reply.causes.length > 0 && element("ul.causes", reply.causes.map((cause) => element("li", cause))),
    element("p.soft", reply.alike.length ? "The most alike of your labels:" : "No other item has a label yet."),
    element("ul.alike", reply.alike.map(alike)),
  );
  for (const text of $("content").querySelectorAll(".text")) highlight(text, reply.words);
}

function highlight(text, words) {
  if (!words.length) return;
  const literal = (word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  // In scripts with spaces, a word is not marked inside another.
  const pattern = new RegExp(`(?<![a-z])(${words.map(literal).join("|")})(?![a-z])`, "i");
  fill(text, text.textContent.split(pattern).map((part, at) => (at % 2 ? element("mark", part) : part)));
}
