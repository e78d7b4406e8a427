// Makes docs/web.png: PATH=target/debug:$PATH node tests/browser/picture.js

import { A_DAYS_WORK, Scene, launch } from "./scene.js";

const [browser, scene] = [await launch(), new Scene()];
scene.sh(A_DAYS_WORK);
await scene.serve();
const page = await scene.signIn(browser, "ann", { viewport: { width: 1100, height: 690 }, deviceScaleFactor: 1.5 });
await page.screenshot({ path: new URL("../../docs/web.png", import.meta.url).pathname });
await browser.close();
await scene.close();
