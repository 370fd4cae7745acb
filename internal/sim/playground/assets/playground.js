// Sends the forms without leaving the page, and remembers the visitor's role.

const roles = [...document.querySelectorAll("input[name=as]")];
const comment = document.getElementById("comment");

function play(login) {
  const role = roles.find((input) => input.value === login);
  if (!role) return;
  role.checked = true;
  sessionStorage.setItem("role", login);
  for (const hint of document.querySelectorAll("[data-role]")) hint.hidden = hint.dataset.role !== login;
}

play(sessionStorage.getItem("role"));
document.addEventListener("change", ({ target }) => target.name === "as" && play(target.value));

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".suggestion")) return;
  comment.value = target.textContent;
  comment.focus();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});

// send returns what went wrong, if anything did.
async function send(form) {
  const text = form.querySelector("textarea");
  const sent = text?.value;
  const answer = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  if (!answer.ok) {
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    return (page.getElementById("reason") ?? page.body).textContent;
  }
  if (form.id === "new-pull") location.assign(answer.url);
  // What was typed meanwhile stays. A file that is reset follows later pushes again.
  if (text && text.value === sent) {
    if (text === comment) {
      text.value = "";
    } else {
      text.defaultValue = sent;
      form.reset();
    }
  }
  document.dispatchEvent(new Event("stale"));
  return "";
}

const sending = new WeakSet();

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (sending.has(form)) return;
  sending.add(form);
  form.ariaBusy = "true";
  const problem = await send(form).catch(() => "The demo does not answer. Is it still running?");
  form.querySelector(".problem").textContent = problem;
  form.ariaBusy = null;
  sending.delete(form);
});
