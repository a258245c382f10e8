import { render } from "preact";
import { App } from "./App";
import "./styles/base.css";
import "./styles/data.css";
import "./styles/code.css";

render(<App />, document.getElementById("app") as HTMLElement);
