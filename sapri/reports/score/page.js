// Moves each picture, and links its marks to the list.
for (const part of document.querySelectorAll(".part")) {
  const svg = part.querySelector("svg");
  const view = svg.viewBox.baseVal;
  const home = [view.x + view.width / 2, view.y + view.height / 2, view.width];
  const show = (x, y, side) => {
    svg.setAttribute("viewBox", [x - side / 2, y - side / 2, side, side].join(" "));
    part.querySelector("figcaption").textContent = `${(side / 1852).toFixed(2)} NM across`;
  };
  const move = (right, down, scale) => {
    const metres = view.width / svg.clientWidth;
    show(view.x + view.width / 2 + right * metres, view.y + view.height / 2 + down * metres, view.width * scale);
  };
  const choose = (number) => {
    for (const each of part.querySelectorAll("[data-mark]")) each.classList.toggle("chosen", each.dataset.mark === number);
  };
  show(...home);
  svg.ondblclick = () => { choose(null); show(...home); };
  svg.onpointermove = (event) => { if (event.buttons) move(-event.movementX, -event.movementY, 1); };
  svg.onwheel = (event) => {
    event.preventDefault();
    const scale = event.deltaY > 0 ? 1.25 : 0.8, box = svg.getBoundingClientRect();
    const [right, down] = [event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2];
    move(right * (1 - scale), down * (1 - scale), scale);
  };
  part.onclick = ({ target }) => {
    if (!target.dataset.mark) return;
    choose(target.dataset.mark);
    const button = part.querySelector("button.chosen"), box = svg.querySelector(".chosen").getBBox();
    if (target === button) {
      show(box.x + box.width / 2, box.y + box.height / 2, Math.max(1.5 * box.width, 1.5 * box.height, home[2] / 6));
    } else {
      button.closest("details")?.setAttribute("open", "");
      button.scrollIntoView({ block: "nearest" });
    }
  };
  part.previousElementSibling.onchange = ({ target }) => {
    for (const path of svg.querySelectorAll(`.${target.value}`)) path.style.display = target.checked ? "" : "none";
  };
}
