// Sends the form as the API wants it, and keeps a submission's page up to date.
{
  const form = document.querySelector("form#submit");

  async function send({ file, name, top, curve, device, token }) {
    const language = file.name.split(".").pop().toLowerCase();
    if (!["v", "sv", "il"].includes(language)) throw new Error("The file must be .v, .sv or .il. For Python, use the command.");
    if (file.size > form.dataset.mostBytes) throw new Error(`The file is larger than the limit of ${form.dataset.mostBytes >> 20} MiB`);
    const query = new URLSearchParams({ name, curve, device, language, ...(top.trim() && { top: top.trim() }) });
    const headers = { Authorization: `Bearer ${token.trim()}`, "Content-Type": "application/octet-stream" };
    const response = await fetch(`${form.action}?${query}`, { method: "POST", headers, body: file });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.detail);
    location.assign(`/submissions/${answer.id}`);
  }

  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [alert, button] = form.querySelectorAll("[role=alert], button");
    alert.hidden = button.disabled = true;
    button.classList.add("busy");
    try {
      await send(Object.fromEntries(new FormData(form)));
    } catch (error) {
      alert.hidden = false;
      alert.textContent = error.message;
    }
    button.disabled = false;
    button.classList.remove("busy");
  });

  form?.elements.file.addEventListener("change", ({ target }) => {
    const stem = target.files[0]?.name.replace(/\.\w+$/, "") ?? "";
    form.elements.name.value ||= stem.replace(/[^A-Za-z0-9]+/g, "-").slice(0, 40);
  });

  async function follow(state) {
    while (!["done", "failed"].includes(state.dataset.state)) {
      await new Promise((resume) => setTimeout(resume, 1000));
      const response = await fetch(location.href).catch(() => null); // The server may be restarting.
      if (!response?.ok) continue;
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const part of document.querySelectorAll("[data-live]")) {
        const { innerHTML } = fresh.getElementById(part.id);
        if (part.innerHTML !== innerHTML) part.innerHTML = innerHTML;
      }
      state.dataset.state = fresh.getElementById("state").dataset.state;
    }
  }

  const state = document.querySelector("#state");
  if (state) follow(state);
}
