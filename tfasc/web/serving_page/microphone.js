// The microphone, sent to /stream as it is heard.

// These would remove the very background that a scene is known by.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

// Resolves to a function that stops listening. The last answers come after that, and then `onEnd`.
export async function listen({ onSeconds, onSpan, onError, onEnd }) {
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
  const address = new URL(`stream?sample_rate=${context.sampleRate}&encoding=f32le`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = new WebSocket(address);
  let sentSamples = 0;

  function release() {
    capture.port.onmessage = null;
    for (const track of media.getTracks()) track.stop();
    if (context.state !== "closed") context.close();
  }

  function stop() {
    release();
    if (socket.readyState === WebSocket.OPEN) socket.send("end");
    else socket.close();
  }

  capture.port.onmessage = ({ data }) => {
    if (socket.readyState !== WebSocket.OPEN) return;
    socket.send(data);
    sentSamples += data.length;
    onSeconds(sentSamples / context.sampleRate);
  };
  let isExplained = false;
  socket.onmessage = ({ data }) => {
    const answer = JSON.parse(data);
    isExplained = "error" in answer;
    if (isExplained) onError(answer.error);
    else onSpan(answer);
  };
  socket.onclose = ({ code }) => {
    release();
    if (code !== 1000 && !isExplained) onError("The connection to the server was lost.");
    onEnd();
  };
  media.getTracks()[0].onended = stop;
  context.createMediaStreamSource(media).connect(capture);
  return stop;
}
