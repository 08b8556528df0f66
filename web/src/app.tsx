import "./base.css";
import { render } from "preact";
import { Shell } from "./shell/Shell";
import { followServer } from "./store";

void followServer();
render(<Shell />, document.body);
