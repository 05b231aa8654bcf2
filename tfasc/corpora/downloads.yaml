# An archive is at `url` followed by its name.
# The checksums are those that dcase_util, soundata and other loaders list.
tut2016:
  url: https://zenodo.org/record/45739/files/TUT-acoustic-scenes-2016-development.
  gigabytes: 8.0
  licence: Tampere University's, for non-commercial use only; the full terms come with the corpus.
  archives:
    doc.zip: md5:f94ad46eb36325d9fbce5d60f7fc9926
    meta.zip: md5:779b33da2ebbf8bde494b3c981827251
    error.zip: md5:a0d3e0d81b0a36ece87d0f3a9124a386
    audio.1.zip: md5:e39546e65f2e72517b6335aaf0c8323d
    audio.2.zip: md5:d36cf3253e2c041f68e937a3fe804807
    audio.3.zip: md5:0393a9620ab882b1c26d884eccdcffdd
    audio.4.zip: md5:fb3e4e0cd7ea82120ec07031dee558ce
    audio.5.zip: md5:a19cf600b33c8f88f6ad607bafd74057
    audio.6.zip: md5:591aad3219d1155342572cc1f6af5680
    audio.7.zip: md5:9e6c1897789e6bce13ac69c6caedb7ab
    audio.8.zip: md5:c4718354f48fcc9dfc7305f6cd8325c8
tut2016-eval:
  url: https://zenodo.org/record/165995/files/TUT-acoustic-scenes-2016-evaluation.
  gigabytes: 2.7
  licence: Tampere University's, for non-commercial use only; the full terms come with the corpus.
  archives:
    doc.zip: md5:ef315bf912d1124050646888cc3ceba2
    meta.zip: md5:0d5c131fc3f50c682de62e0e648aceba
    audio.1.zip: md5:7c6c2e54b8a9c4c37a803b81446d16fe
    audio.2.zip: md5:7930f1dc26707ab3ba9526073af87333
    audio.3.zip: md5:17187d633d6402aee4b481122a1b28f0
tut2017:
  url: https://zenodo.org/record/400515/files/TUT-acoustic-scenes-2017-development.
  gigabytes: 10.7
  licence: Tampere University's, for non-commercial use only; the full terms come with the corpus.
  archives:
    doc.zip: md5:2065495aaf3f1103e795c9899e2af1df
    meta.zip: md5:9007fd4772d816590c5db5f5e9568f5d
    error.zip: md5:802c700b021769e52a2c1e3b9c117a1b
    audio.1.zip: md5:251325a9afaaad0326ad1c57f57d514a
    audio.2.zip: md5:c26861e05147dc319b4250eb103d9d99
    audio.3.zip: md5:a4815775f8a5e629179726ee4cd4f55a
    audio.4.zip: md5:1732b03afe8c53ef8bba80ba14766e57
    audio.5.zip: md5:611be754a0c951185c6ae4b7643c19a0
    audio.6.zip: md5:165a201db800d3ea76fce5a9c2bd97d7
    audio.7.zip: md5:c7d79db84264401c0f8680dcc36013ad
    audio.8.zip: md5:35043f25123439392338c790494c7a19
    audio.9.zip: md5:0805dcf5d8e6871dc9610182b2efb93a
    audio.10.zip: md5:5df83a191295a04e290b125c634e13e7
tut2017-eval:
  url: https://zenodo.org/record/1040168/files/TUT-acoustic-scenes-2017-evaluation.
  gigabytes: 3.6
  licence: Tampere University's, for non-commercial use only; the full terms come with the corpus.
  archives:
    doc.zip: md5:53709a07416ea3b617c02fcf67dbeb9c
    meta.zip: md5:200eee9493e8044403e1326e3d05cfde
    audio.1.zip: md5:3d6dda4445871e9544e0fefe7d14c7d9
    audio.2.zip: md5:4085ef5fa286f2169074993a4e405953
    audio.3.zip: md5:cac432579e7cf2dff0aec7aaed248956
    audio.4.zip: md5:664bf09c3d24bd26c6b587f1d709de36
tau2019:
  url: https://zenodo.org/record/2589280/files/TAU-urban-acoustic-scenes-2019-development.
  gigabytes: 35.6
  licence: Tampere University's, for non-commercial use only; the full terms come with the corpus.
  archives:
    doc.zip: md5:1f6879544e80da70099a191613e7e51f
    meta.zip: md5:09782f2097e4735687af73c44919329c
    audio.1.zip: md5:aca4ebfd9ed03d5f747d6ba8c24bc728
    audio.2.zip: md5:c4f170408ce77c8c70c532bf268d7be0
    audio.3.zip: md5:c7214a07211f10f3250290d05e72c37e
    audio.4.zip: md5:a6a62110f6699cf4432072acb1dffda6
    audio.5.zip: md5:091a0b6d3c84b8e60e46940aa7d4a8a0
    audio.6.zip: md5:114f4ca13e074391b98a1cfd8140de65
    audio.7.zip: md5:5951dd2968f7a514e2afbe279c4f060d
    audio.8.zip: md5:b0b63dc95b327e1509857c8d8a663cc3
    audio.9.zip: md5:3c32a693a6b111ffb957be3c1dd22e9b
    audio.10.zip: md5:0ffbf60006da520cc761fb74c878b98b
    audio.11.zip: md5:599055d93b4c11057c29be2df54538d4
    audio.12.zip: md5:98b8d162ff3665695c4c910e6c372cc8
    audio.13.zip: md5:a356c08b1a5a21d433eba37ef87587f4
    audio.14.zip: md5:f8969771e7faf7dd471d1cf78b0cf011
    audio.15.zip: md5:4758c4b0fb7484faa632266e78850820
    audio.16.zip: md5:a18acad9ede8ea76574216feb887f0bc
    audio.17.zip: md5:1af7703484632f340da5c33662dc9632
    audio.18.zip: md5:b67402bf3e08f4da394a7c18756c0fd2
    audio.19.zip: md5:035db315f19106eb848b6f9b32bcc47c
    audio.20.zip: md5:9cb28c74911bf8a3eadcf53f50a5b5d6
    audio.21.zip: md5:0e44ed85c88ec036a9725b4dd1dfaea0
tau2020:
  url: https://zenodo.org/record/3819968/files/TAU-urban-acoustic-scenes-2020-mobile-development.
  gigabytes: 27.4
  licence: Tampere University's, for non-commercial use only; the full terms come with the corpus.
  archives:
    doc.zip: md5:175f40dc3fec144347abad4d2962b7ae
    meta.zip: md5:6eae9db553ce48e4ea246e34e50a3cf5
    audio.1.zip: md5:b1e85b8a908d3d6a6ab73268f385d5c8
    audio.2.zip: md5:4310a13cc2943d6ce3f70eba7ba4c784
    audio.3.zip: md5:ed38956c4246abb56190c1e9b602b7b8
    audio.4.zip: md5:97ab8560056b6816808dedc044dcc023
    audio.5.zip: md5:b50f5e0bfed33cd8e52cb3e7f815c6cb
    audio.6.zip: md5:fbf856a3a86fff7520549c899dc94372
    audio.7.zip: md5:0dbffe7b6e45564da649378723284062
    audio.8.zip: md5:bb6f77832bf0bd9f786f965beb251b2e
    audio.9.zip: md5:a65596a5372eab10c78e08a0de797c9e
    audio.10.zip: md5:2ad595819ffa1d56d2de4c7ed43205a6
    audio.11.zip: md5:0ad29f7040a4e6a22cfd639b3a6738e5
    audio.12.zip: md5:e5f4400c6b9697295fab4cf507155a2f
    audio.13.zip: md5:8855ab9f9896422746ab4c5d89d8da2f
    audio.14.zip: md5:092ad744452cd3e7de78f988a3d13020
    audio.15.zip: md5:4b5eb85f6592aebf846088d9df76b420
    audio.16.zip: md5:2e0a89723e58a3836be019e6996ae460
tau2022:
  url: https://zenodo.org/record/6337421/files/TAU-urban-acoustic-scenes-2022-mobile-development.
  gigabytes: 27.5
  licence: Tampere University's, for non-commercial use only; the full terms come with the corpus.
  archives:
    doc.zip: md5:9c4f610bdb5d3e3e72a17d393a26452a
    meta.zip: md5:419b6ff6570f1030730352dc80cd8d15
    audio.1.zip: md5:8be14bdbd844481dce059ab31fbd2239
    audio.2.zip: md5:e821abda49b069248bb75eab39df7575
    audio.3.zip: md5:9c7897f78bb42ca0008936daddf3f8f3
    audio.4.zip: md5:53ec3e37c0fc0be75f53c5abbc5300b8
    audio.5.zip: md5:528422c33c5d10263203d2c61cb1f3be
    audio.6.zip: md5:4759a9465c903e13e57d5e82e791fc28
    audio.7.zip: md5:6d545fc83a55a17856a9ccc1ac9aff6b
    audio.8.zip: md5:3a2916a9b5d3f43cc7a22a62b180b0d9
    audio.9.zip: md5:071f664c86639ad730f7be4e3c39d886
    audio.10.zip: md5:e0839d019e9b77ecbcbb0eff85965530
    audio.11.zip: md5:fc60f1c83726be3963ae14fbcb95eeb4
    audio.12.zip: md5:02246547f86c0a814dc63ec65d7033bb
    audio.13.zip: md5:88ae9ef884665140d1572d8061725e00
    audio.14.zip: md5:c3f400d74ae90e5190dc518cde43de47
    audio.15.zip: md5:85594c6fe4f91c10aa2a410f748103b8
    audio.16.zip: md5:6e2df8438c69f6789414aeba8cbad9d8
esc50:
  # The archive of one commit, so that its checksum stays.
  url: https://github.com/karolpiczak/ESC-50/archive/
  gigabytes: 0.6
  licence: CC BY-NC 3.0, by Karol Piczak, from Freesound contributors; for non-commercial use only.
  archives:
    33c8ce9eb2cf0b1c2f8bcf322eb349b6be34dbb6.zip: md5:071b44018315e034b2c6e8064543d19c
urbansound8k:
  url: https://zenodo.org/record/1203745/files/
  gigabytes: 6.0
  licence: CC BY-NC, by Salamon, Jacoby and Bello, from Freesound contributors; for non-commercial use only.
  archives:
    UrbanSound8K.tar.gz: md5:9aa69802bbf37fb986f71ec1483a196e
yamnet:
  url: https://raw.githubusercontent.com/tensorflow/tflite-support/dd3362ea685bb7ab1f7268c81ec567d3b720ae57/tensorflow_lite_support/cc/test/testdata/task/audio/
  gigabytes: 0.004
  licence: Apache-2.0, by Google. It was trained on AudioSet.
  weights: true # Kept as it comes, with nothing to unpack.
  archives:
    yamnet_audio_classifier_with_metadata.tflite: sha256:10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de
