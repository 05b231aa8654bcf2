// The microphone, sent to /stream as it is heard.

// These would remove the very background that a scene is known by.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const LAST_ANSWERS_SECONDS = 10;

// Resolves to a function that stops listening. The last answers come after that, and then `onEnd`.
export async function listen({ onSeconds, onTimeline, onError, onEnd }) {
  if (!navigator.mediaDevices) throw new Error("A browser gives its microphone only to localhost, or over HTTPS.");
  const context = new AudioContext();
  let media;
  try {
    await context.audioWorklet.addModule("capture.js");
    media = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
  } catch (error) {
    context.close();
    throw new Error(`The microphone cannot be used: ${error.message}`);
  }
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", mono);
  const address = new URL(`stream?sample_rate=${context.sampleRate}&encoding=f32le&timeline=true`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = new WebSocket(address);
  let heardSamples = 0;
  let isExplained = false;
  let giveUp;

  function release() {
    capture.port.onmessage = null;
    for (const track of media.getTracks()) track.stop();
    if (context.state !== "closed") context.close();
  }

  // A server that has stalled does not answer a closing either, so the socket is not waited for.
  function end(problem) {
    clearTimeout(giveUp);
    socket.onmessage = socket.onclose = null;
    socket.close();
    release();
    if (problem && !isExplained) onError(problem);
    onEnd();
  }

  function stop() {
    release();
    if (socket.readyState !== WebSocket.OPEN) return end();
    socket.send("end");
    giveUp = setTimeout(end, 1000 * LAST_ANSWERS_SECONDS, "The server did not answer the last of the audio.");
  }

  const unsent = []; // Until the socket has opened.
  capture.port.onmessage = ({ data }) => {
    unsent.push(data);
    if (socket.readyState === WebSocket.OPEN) unsent.splice(0).forEach((block) => socket.send(block));
    heardSamples += data.length;
    onSeconds(heardSamples / context.sampleRate);
  };
  socket.onmessage = ({ data }) => {
    const answer = JSON.parse(data);
    isExplained = "error" in answer;
    if (isExplained) onError(answer.error);
    else onTimeline(answer);
  };
  socket.onclose = ({ code }) => end(code !== 1000 && "The connection to the server was lost.");
  media.getTracks()[0].onended = stop;
  context.createMediaStreamSource(media).connect(capture);
  return stop;
}
