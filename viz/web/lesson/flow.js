// Flow, as a lesson step's picture.

import { createPlayer } from "../views/player.js";

/**
 * @param {Scene} scene
 * @param {Child} below
 * @param {Trace} [trace] if not that of the lesson's own model
 * @param {boolean} [abreast] the layers matter more than the tokens
 */
export async function showFlow(scene, below, trace = scene.trace, abreast = false) {
  const { memory, app } = scene;
  const host = scene.plot("player");
  memory.played = trace;
  if (!host.isConnected) {
    const playing = Object.create(app, { trace: { get: () => memory.played } });
    memory.player = createPlayer(host, playing, { compact: true, abreast });
  }
  scene.show(host, below);
  await memory.player.update((/** @type {HTMLElement} */ picture) => {
    const controls = picture.getBoundingClientRect().top - host.getBoundingClientRect().top;
    return scene.room(host, 1.7) - controls; // a line is kept for the player's status
  });
}
