// While a job runs, asks for this page again and swaps in each element marked data-live (by id).
// Reloads once a job has ended. The page's own view decides who may see what.
const all = (selector) => [...document.querySelectorAll(selector)];
let pause = 300;

async function refresh() {
  let reachable = false;
  try {
    const response = await fetch(location.href, { cache: "no-store", redirect: "manual" });
    // A redirect or an error page has no job in it, so reloading shows it. An outage is waited out.
    reachable = ![502, 503, 504].includes(response.status);
    if (reachable) {
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      if (all("[data-job]").some((job) => !fresh.getElementById(job.id))) return location.reload();
      for (const part of all("[data-live]")) {
        const update = fresh.getElementById(part.id);
        if (update && update.innerHTML !== part.innerHTML) part.replaceWith(update);
      }
    }
  } catch {
    reachable = false;
  }
  for (const notice of all("[data-offline]")) notice.hidden = reachable;
  pause = Math.min(pause * 1.3, 2000);
  setTimeout(refresh, pause);
}

setTimeout(refresh, pause);
