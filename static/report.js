// The threshold slider. The server has worked out every stop, so moving it asks for nothing.

for (const section of document.querySelectorAll("[data-stops]")) {
  const slider = section.querySelector(".slider input");
  if (!slider) continue;
  const stops = JSON.parse(section.dataset.stops);
  const report = section.closest("article, main");
  const chart = section.querySelector(".chart > svg");

  const show = () => {
    const stop = stops[slider.value];
    slider.setAttribute("aria-valuetext", stop.threshold);
    for (const element of report.querySelectorAll("[data-reading]")) {
      element.textContent = stop[element.dataset.reading] ?? element.textContent;
    }
    for (const mark of report.querySelectorAll("[data-moved]")) mark.hidden = slider.value === slider.defaultValue;
    for (const end of ["x1", "x2"]) chart.querySelector(".threshold").setAttribute(end, stop.x);
    for (const link of report.querySelectorAll("a[data-follows]")) {
      const address = new URL(link.href);
      address.searchParams.set("threshold", stop.threshold);
      link.href = address;
    }
  };

  chart.addEventListener("click", (event) => {
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
    const distances = stops.map((stop) => Math.abs(stop.x - x));
    slider.value = distances.indexOf(Math.min(...distances));
    show();
  });
  chart.classList.add("slides");
  slider.addEventListener("input", show);
  slider.closest(".slider").hidden = false;
  show();
}

// Paper has no slider, so it shows the threshold that the rest of the report is for.
addEventListener("beforeprint", () => {
  for (const slider of document.querySelectorAll(".slider input")) {
    slider.value = slider.defaultValue;
    slider.dispatchEvent(new Event("input"));
  }
});
