// One's own account; and, for admins, everyone's, and the audit trail.
import { card, field, fill, form, h, options, table, toast } from "./dom.js";
import { call, get, news, state } from "./server.js";
import { capital, stamp } from "./words.js";

const AUDIT_PAGE = 50;
const ROLES = {
  users: ["viewer", "reviewer", "admin"],
  tokens: ["viewer", "reviewer", "admin", "controller"],
};
const KEYS = {
  "J, K": "Next or previous alert",
  C: "Confirm",
  D: "Dismiss as a false alarm",
  "E, U": "Dismiss as exempt or unclear",
  A: "On my way",
  P: "Play or pause",
  N: "Write a note; Esc leaves it",
  "/": "Search",
};

export function accountPage(element) {
  async function change(body, fields) {
    await call("PUT", "session/password", { body });
    fields.reset();
    toast("Your password has been changed.");
  }
  async function signOut() {
    await call("DELETE", "session");
    news.dispatchEvent(new Event("signed-out"));
  }
  const { name, role } = state.account;
  const password = form(
    change,
    field("Current password", { name: "old", type: "password", autocomplete: "current-password" }),
    field("New password, of at least 12 characters", {
      name: "new",
      type: "password",
      minlength: 12,
      autocomplete: "new-password",
    }),
    h("button.primary", {}, "Change password"),
  );
  const keys = Object.entries(KEYS).map(([key, action]) => [h("kbd", {}, key), action]);
  fill(
    element,
    h(
      "header",
      {},
      h("h1", {}, name, h("small", {}, ` ${role}`)),
      h("button", { onclick: signOut }, "Sign out"),
    ),
    h(".columns", {}, card("Password", password), card("Keyboard", table(["Key", "Does"], keys))),
  );
}

function accounts(kind, title, onChange) {
  const [list, secret] = [h("div"), h("p.secret", { role: "status" })];
  const path = (name) => `accounts/${kind}/${encodeURIComponent(name)}`;
  let known = [];

  async function load() {
    known = await get(`accounts/${kind}`);
    const remover = (name) =>
      h("button.quiet", { onclick: () => remove(name), "aria-label": `Remove ${name}` }, "Remove");
    fill(
      list,
      known.length > 0 &&
        table(
          ["Name", "Role", ""],
          known.map(({ name, role }) => [name, capital(role), remover(name)]),
        ),
    );
  }
  async function remove(name) {
    if (!confirm(`Remove ${name}?`)) return;
    await call("DELETE", path(name));
    await Promise.all([load(), onChange()]);
  }
  async function issue({ name, role }, fields) {
    const exists = known.some((account) => account.name.toLowerCase() === name.toLowerCase());
    if (kind === "users" && name.toLowerCase() === state.account.name.toLowerCase()) {
      throw new Error("Change your own password under Account.");
    }
    if (exists && !confirm(`Replace the role and the secret of ${name}?`)) return;
    const issued = await call("PUT", path(name), { body: { role } });
    fill(
      secret,
      `The ${kind === "users" ? "password" : "token"} of ${name}, shown only now: `,
      h("code", {}, issued.secret),
    );
    fields.reset();
    await Promise.all([load(), onChange()]);
  }

  const name = h("input", {
    name: "name",
    placeholder: "Name",
    "aria-label": "Name",
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._@\\-]{0,63}",
    title: "Letters, digits and . _ @ -",
  });
  const roles = h(
    "select",
    { name: "role", "aria-label": "Role" },
    options(ROLES[kind].map((role) => [role, capital(role)])),
  );
  load();
  return card(title, list, form(issue, h(".tools", {}, name, roles, h("button", {}, "Add"))), secret);
}

export function adminPage(element) {
  const trail = h("div");
  let entries = [];
  async function load(before) {
    const page = await get("audit", { before, limit: AUDIT_PAGE });
    entries = before ? [...entries, ...page] : page;
    const rows = entries.map((entry) => [
      stamp(entry.stored),
      entry.actor,
      entry.action,
      entry.target,
      entry.detail,
    ]);
    const more = h("button.more", { onclick: () => load(entries.at(-1).seq) }, "Show older");
    fill(trail, table(["When", "Who", "What", "Of", "Detail"], rows), page.length === AUDIT_PAGE && more);
  }
  fill(
    element,
    h("header", {}, h("h1", {}, "Admin")),
    h(".columns", {}, accounts("users", "Users", load), accounts("tokens", "API tokens", load)),
    card("Audit trail", trail),
  );
  load();
}
