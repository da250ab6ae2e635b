import { render } from "preact";
import { Shell } from "./shell";
import { ignoreStrayClick } from "./ui/double-click";
import "./styles/all.css";

addEventListener("click", ignoreStrayClick, { capture: true });
render(<Shell />, document.getElementById("page") as HTMLElement);
