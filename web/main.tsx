import { render } from "preact";
import { Shell } from "./shell";
import "./styles/all.css";

render(<Shell />, document.getElementById("page") as HTMLElement);
