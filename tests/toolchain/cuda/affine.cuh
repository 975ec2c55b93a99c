#pragma once

constexpr float SLOPE = 3.0f;
